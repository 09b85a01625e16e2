"""Words that say nothing about what an example message is about."""

STOP_WORDS = """
a about after again all also am an and any are as at be because been before but by can cannot
could did didn do does doesn doing don for from get go good got had has hasn have haven hello help
here hey hi how i if in into is isn it its just know let like ll many may me more much my need no
not now of ok on one or our out please re should so some still take tell than thank thanks that the
their them then there these they this time to too up us ve very want was way we were what when where
which who why will with won would yes yet you your

al como con cual cuando cuanto de del donde el en es esta este favor gracias hay hola la las lo los
mas me mi mis necesito para pero por puedo que quiero se si su sus tengo tu un una y

ai au avec bonjour ce cette combien comment dans des du elle est et il je le les ma merci mes mon ne
nous ou pas peux pour pourquoi puis quand quel quelle qui sur une veux votre vous

aber auf bitte das danke dem den der die ein eine einen für habe hallo ich ihr im ist kann mein
meine meinen mich mir mit möchte nicht noch oder sie sind und von wann warum welche wie wir wo zu

as com da do em eu meu minha na não obrigado olá onde os posso qual quando quanto quero um uma você

che ciao come cosa della di dove grazie ho mia mio non per perché sono voglio

dat een het hoe ik mijn niet van voor waar wat wil

ben benim bir bu için ile merhaba mi mu nasıl ne neden nerede ve

ada apa bagaimana bisa dan dengan ini itu ke mana saya tidak untuk yang

czy gdzie jak jest mogę moja moje mój nie się

бы вы где да для есть за из или как какой когда ли меня мне мое можно мои мой моя на не нет но от
по пожалуйста почему привет сколько спасибо ты хочу что это де мій чи що як

أريد أنا أين إلى على عن في كم كيف لا لماذا ما متى مرحبا من هذا هل

और कब कहाँ का की के कैसे को क्या नहीं पर मुझे में मेरा मेरी मैं यह से है हैं
"""

STOP_CHARACTERS = "的了吗嗎呢吧我你您他她它们們是在有和这這那哪什么麼怎请請想要能可以何私"
