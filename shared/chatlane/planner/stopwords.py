"""Words that say nothing about what a text is about, by language."""

STOP_WORDS = {
    "english": """
        a about after again all also am an and any are as at be because been before but by can
        cannot could d did didn do does doesn doing don for from get go good got had has hasn have
        haven he hello help her here hey hi him his how i if in into is isn it its just know let
        like ll m many may me more much my need no not now of ok on one or our out please re s she
        should so some still t take tell than thank thanks that the their them then there these
        they this those time to too up us ve very want was way we were what when where which who
        why will with won would yes yet you your
    """,
    "spanish": """
        al como con cual cuando cuanto de del donde el en es esta este esto favor gracias hay hola
        la las le lo los mas me mi mis necesito nos para pero por puede puedo que quiero se si son
        su sus te tengo tu un una y
    """,
    "french": """
        ai au avec bonjour c ce cette combien comment d dans de des du elle est et il j je l la le
        les ma merci mes mon n ne nous ou pas peux pour pourquoi puis qu quand quel quelle qui se
        sur une veux votre vous
    """,
    "german": """
        aber als auf bitte danke das dem den der des die du ein eine einem einen einer es für gibt
        habe hallo hat ich ihr im ist kann mein meine meinen mich mir mit möchte nicht noch oder
        sich sie sind und uns von wann warum welche werden wie wir wird wo zu
    """,
    "portuguese": """
        ao as com da de do dos e em está eu mais meu minha na não o obrigado olá onde os para por
        posso qual quando quanto que quero se tem um uma você
    """,
    "italian": """
        che ciao come con cosa della di dove e gli grazie ho il la le mia mio non per perché posso
        quando quanto si sono un una voglio è
    """,
    "dutch": """
        dat de een en het hoe ik kan met mijn niet op van voor waar wat wil zijn
    """,
    "turkish": """
        ben benim bir bu ile için merhaba mi mu nasıl ne neden nerede ve
    """,
    "indonesian": """
        ada apa bagaimana bisa dan dengan di ini itu ke mana saya tidak untuk yang
    """,
    "polish": """
        czy gdzie jak jest mogę moja moje mój na nie się w z
    """,
    "russian": """
        бы вы где да для есть за из или как какой когда ли меня мне мое можно мои мой моя на не
        нет но от по пожалуйста почему привет сколько спасибо ты хочу что это де мій чи що як
    """,
    "arabic": """
        أريد أنا أين إلى على عن في كم كيف لا لماذا ما متى مرحبا من هذا هل
    """,
    "hindi": """
        और कब कहाँ का की के कैसे को क्या नहीं पर मुझे में मेरा मेरी मैं यह से है हैं
    """,
}

STOP_CHARACTERS = "的了吗嗎呢吧我你您他她它们們是在有和这這那哪里裡什么麼怎请請想要能可以何私"
